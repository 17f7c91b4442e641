/* Each function's name says what its store touches. Those that end in "unknown" could be taken for something else. */
struct header {
	long length, room;
};

struct pair {
	long count, first[100], second[100];
};

struct odd {
	long a, b, c, d, e, f, g;
};

struct triple {
	int x, y, z;
};

struct bits {
	long whole;
	unsigned low : 3, high : 3;
};

void pair_second(struct pair *pair, long i)
{
	pair->second[i] = 1;
}
void odd_c(struct odd *odds, int i)
{
	odds[i].c = 1;
}
void triple_y(struct triple *triples, long i)
{
	triples[i].y = 1;
}
void header_room(struct header *headers, long i)
{
	headers[i + 1].room = 1;
}
void pair_count(struct pair *pairs, int i)
{
	pairs[i].count = 1;
}
void before_first_unknown(struct pair *pair, long i)
{
	pair->first[i - 1] = 1;
}
void before_second_unknown(struct pair *pair, long i)
{
	pair->second[i - 1] = 1;
}
void payload_unknown(struct header *header, long i)
{
	((double *)(header + 1))[i] = 1;
}
void offset_unknown(struct odd *odd, long offset)
{
	*(long *)((char *)odd + offset) = 1;
}
void bits_unknown(struct bits *bits)
{
	bits->high = 1;
}

int main(void)
{
	return 0;
}
