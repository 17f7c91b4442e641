let[@inline never] ( +++ ) a b = (a * 31) + b
let () = print_int (Array.length Sys.argv +++ 2)
