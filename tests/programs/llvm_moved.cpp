// A program whose symbols change with SPACE, NUMBER and the library's ABI.
#include <list>
#include <map>

#ifndef NUMBER
#define NUMBER int
#endif

namespace SPACE
{
struct Item {
	explicit Item(NUMBER weight) : weight(weight)
	{
	}
	bool operator<(const Item &other) const
	{
		return weight < other.weight;
	}
	NUMBER weight;
};

template <typename T> __attribute__((noinline)) T twice(T value, T *out)
{
	return *out = value + value;
}

static __attribute__((noinline)) bool heavy(const Item &item)
{
	return item.weight % 3;
}

__attribute__((noinline)) NUMBER weigh(std::list<Item> &items, NUMBER limit)
{
	auto fits = [limit](const Item &item) { return item.weight < limit; };
	NUMBER sum = 0, scratch;

	for (const Item &item : items)
		if (fits(item) && heavy(item))
			sum += twice(item.weight, &scratch);
	return sum;
}
} // namespace SPACE

int main(int argc, char **)
{
	std::map<SPACE::Item, SPACE::Item *> index;
	std::list<SPACE::Item> items;

	for (int i = 0; i < 90 + argc; i++) {
		items.emplace_back(i);
		index[items.back()] = &items.back();
	}
	return !SPACE::weigh(items, 50) || index.empty();
}
