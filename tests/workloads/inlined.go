// Methods and closures, the small ones inlined.
package main

import "sort"

type generator struct{ seed uint64 }

func (g *generator) next() uint64 {
	g.seed = g.seed*6364136223846793005 + 1
	return g.seed >> 40
}

func cents(price uint64) uint64 { return price % 100 }

func main() {
	source := generator{1}
	prices := make([]uint64, 2000)
	for round := 0; round < 1200; round++ {
		for i := range prices {
			prices[i] = source.next()
		}
		sort.Slice(prices, func(a, b int) bool { return cents(prices[a]) < cents(prices[b]) })
	}
}
