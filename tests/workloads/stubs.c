/* Spends much of its time in a PLT stub. */
int toascii(int c); /* not the macro */

__attribute__((noinline)) static int caller(int x)
{
	for (long i = 0; i < 30000000; i++)
		x = toascii(x);
	return x;
}

int main(int argc, char **argv)
{
	return caller(argc) == 5;
}
