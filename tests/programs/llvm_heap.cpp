// Virtual calls for vtable profiles, and allocations for memory profiles.
#include <cstdlib>

struct Shape {
	virtual ~Shape() = default;
	virtual int corners() const = 0;
};

struct Triangle : Shape {
	int corners() const override
	{
		return 3;
	}
};

struct Square : Shape {
	long side[8] = {};

	int corners() const override
	{
		return 4;
	}
};

Shape *make(int i);

static inline Shape *make_square()
{
	return new Square;
}

__attribute__((noinline)) Shape *make(int i)
{
	return i % 4 ? make_square() : new Triangle;
}

int main(int argc, char **argv)
{
	const long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
	int corners = 0;

	for (int i = 0; i < rounds; i++) {
		const Shape *shape = make(i);

		corners += shape->corners();
		delete shape;
	}
	return corners < 0;
}
