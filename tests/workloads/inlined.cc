/* Templates, lambdas, operators and namespaces, most of them inlined. */
#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace shop {
template <typename Key> struct Ledger {
	std::map<Key, long> totals;

	__attribute__((noinline)) long &operator[](const Key &key)
	{
		return totals[key];
	}
};

namespace {
__attribute__((noinline)) void arrange(std::vector<long> &prices)
{
	auto by_cents = [](long a, long b) __attribute__((noinline))
	{
		return std::min(a % 100, 98L) < std::min(b % 100, 98L);
	};
	std::sort(prices.begin(), prices.end(), by_cents);
}
}
}

int main()
{
	shop::Ledger<std::string> ledger;
	std::vector<long> prices(2000);
	unsigned long seed = 1;

	for (int round = 0; round < 600; round++) {
		for (long &price : prices) {
			seed = seed * 6364136223846793005UL + 1;
			price = long(seed >> 40);
			ledger[std::to_string(price % 500)] += price;
		}
		shop::arrange(prices);
	}
	return ledger["1"] == 1;
}
