// An ordinary C++ program, which leaks far more than it keeps. Prints "ok".
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#define EXPECT(condition) ((condition) ? (void)0 : (std::puts(#condition), std::exit(1)))

namespace
{

struct alignas(512) Aligned {
    std::string text = std::string(100, 'a');
};

void leak()
{
    for (int i = 0; i < 20000; i++) {
        auto *volatile lost = new std::string(100 + i % 200, 'x');
        (void)lost;
    }
}

struct LeaksWhileUnwinding {
    ~LeaksWhileUnwinding()
    {
        leak();
    }
};

[[gnu::noinline]] void throw_through_a_destructor(const std::string &text)
{
    LeaksWhileUnwinding guard;
    throw std::runtime_error(text);
}

void exceptions_survive()
{
    const std::string text(150, 'e');
    std::exception_ptr saved;
    try {
        throw_through_a_destructor(text);
    } catch (...) {
        saved = std::current_exception();
    }
    leak();
    try {
        std::rethrow_exception(saved);
    } catch (const std::runtime_error &error) {
        EXPECT(error.what() == text);
    }
}

void exhaustion_throws()
{
    volatile std::size_t huge = SIZE_MAX / 4;
    void *volatile block = operator new(huge, std::nothrow);
    EXPECT(block == nullptr);
    try {
        block = operator new(huge);
        EXPECT(false);
    } catch (const std::bad_alloc &) {
    }
}

} // namespace

int main()
{
    std::map<int, std::unique_ptr<Aligned[]>> kept;
    for (int i = 0; i < 1000; i++) {
        kept[i % 300] = std::make_unique<Aligned[]>(1 + i % 40);
        EXPECT(reinterpret_cast<std::uintptr_t>(kept[i % 300].get()) % alignof(Aligned) == 0);
    }
    exceptions_survive();
    exhaustion_throws();
    for (const auto &entry : kept)
        EXPECT(entry.second[0].text == std::string(100, 'a'));
    std::puts("ok");
}
