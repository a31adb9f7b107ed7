// Leaks through the standard library's templates, whose names run to thousands of characters.
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

using Index = std::map<std::string, std::unordered_map<std::string, std::vector<std::string>>>;

void fill_index(Index &index, const std::string &word)
{
    index[word][word].push_back(word);
}

int main()
{
    std::function<void(const std::string &)> lose = [](const std::string &word) {
        fill_index(*new Index, word);
    };
    lose("a word that is too long to lie within its string");
}
