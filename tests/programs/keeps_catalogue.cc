/* A C++ program whose memory is in the standard containers: a cache of as many MiB as its argument
 * says, an index, a cycle of shared pointers, and 70 tiny leaks from as many places. */
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace shop
{
struct Customer {
    std::string name;
    std::shared_ptr<Customer> referrer;
};

class Catalogue
{
  public:
    void cache_picture(int number)
    {
        pictures[number].resize(64 << 10);
    }

    void index_title(int number)
    {
        titles["a title too long to be stored inline, number " + std::to_string(number)] = number;
    }

  private:
    std::unordered_map<int, std::vector<char>> pictures;
    std::map<std::string, int> titles;
};

void introduce_customers()
{
    auto first = std::make_shared<Customer>();
    first->referrer = std::make_shared<Customer>();
    first->referrer->referrer = first;
}

void *volatile receipt;

template <int number> void lose_receipt()
{
    receipt = new char[8 + number];
    receipt = nullptr;
}

template <int... numbers> void lose_receipts(std::integer_sequence<int, numbers...>)
{
    (lose_receipt<numbers>(), ...);
}
} // namespace shop

shop::Catalogue *the_catalogue;

int main(int, char **arguments)
{
    shop::introduce_customers();
    shop::lose_receipts(std::make_integer_sequence<int, 70>());
    the_catalogue = new shop::Catalogue;
    for (int number = 0; number < 16 * atoi(arguments[1]); number++) {
        the_catalogue->cache_picture(number);
        the_catalogue->index_title(number);
    }
}
