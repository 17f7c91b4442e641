/*
 * The table that Go 1.MINOR would link for one function, as the releases' runtime/symtab.go describe it. The first half
 * of main.outer is at app.go:10, and calls main.inner, whose line 7 is inlined as the second.
 */
#if MINOR >= 18
#define FIELD .long
#define ADDRESS(at) .long at - code
#else
#define FIELD .quad
#define ADDRESS(at) .quad at
#endif
#if MINOR >= 16
#define IN(part, at) at - part
#else
#define IN(part, at) at - table
#endif

	.text
	.type code, %function
code:	.fill 16
end:	.size code, 16

	.section .gopclntab, "aw"
	.balign 8
#if MINOR >= 20
table:	.long 0xfffffff1
#elif MINOR >= 18
table:	.long 0xfffffff0
#elif MINOR >= 16
table:	.long 0xfffffffa
#else
table:	.long 0xfffffffb
#endif
	.byte 0, 0, 1, 8
	.quad 1
#if MINOR >= 16
	.quad 1
#if MINOR >= 26
	.quad 0
#elif MINOR >= 18
	.quad code
#endif
	.quad names - table, units - table, files - table, values - table, list - table
#endif
list:	ADDRESS(code); FIELD IN(list, function); ADDRESS(end)
	.long units - table
	.balign 8
function:
	ADDRESS(code)
	.long IN(names, outer), 0, 0, 0, IN(values, by_file), IN(values, by_line), 3, 0
#if MINOR >= 20
	.long 9
#endif
	.byte 0, 0, 0, 4
	.long 0, 0, IN(values, by_call)
#if MINOR >= 18
	.long -1, -1, -1, tree - data
#else
	.balign 8
	.quad 0, 0, 0, tree
#endif
names:
outer:	.asciz "main.outer"
inner:	.asciz "main.inner"
units:	.long 2, IN(files, file)
files:
file:	.asciz "app.go"
values:	.byte 0
by_file: .byte 4, 16, 0
by_line: .byte 22, 8, 5, 8, 0
by_call: .byte 0, 8, 2, 8, 0
data:	.long 0
#if MINOR >= 20
tree:	.long 0, IN(names, inner), 0, 6
#else
tree:	.long 0xffff, 1, 10, IN(names, inner), 0
#endif

	.section .noptrdata, "aw"
	.balign 8
	.quad table, names
	.fill 20, 8
	.quad code
#if MINOR >= 20
	.fill 2, 8
#endif
	.fill 15, 8
	.quad data
