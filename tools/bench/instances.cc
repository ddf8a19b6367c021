/* 2,000 instances of one template in one unit. Each destructor has two symbols. */
#include <string>
#include <utility>

template <int number> struct order {
	long cents;
	std::string note;
};

template <int number> static long place(int quantity)
{
	return order<number>{quantity, {}}.cents + number;
}

template <int... numbers>
static long place_all(int quantity, std::integer_sequence<int, numbers...>)
{
	const long totals[] = {place<numbers>(quantity)...};

	return totals[quantity];
}

int main(int count, char **)
{
	return place_all(count, std::make_integer_sequence<int, 2000>()) != 2;
}
