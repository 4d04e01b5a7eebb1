// <fstream> and <filesystem> on the host's files. `huge` is a sparse file of 5 GiB, and `folder` is empty.

#include <cinttypes>
#include <codecvt>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <locale>
#include <random>
#include <string>

#include "check.h"

using std::ios;
namespace fs = std::filesystem;

static_assert(sizeof std::wcstoimax(L"7", nullptr, 10) == sizeof(std::intmax_t));

static std::string contents(const fs::path &path)
{
    std::ifstream in(path, ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
}

static void text_and_seeks()
{
    std::ofstream("a") << 42 << ' ' << 2.5 << "\nline\n";
    std::ofstream("a", ios::app).seekp(0) << "more";
    CHECK(contents("a") == "42 2.5\nline\nmore");

    std::fstream both("a");
    int number;
    double real;
    CHECK(both >> number >> real && number == 42 && real == 2.5 && both.tellg() == 6);
    CHECK(both.seekp(-4, ios::end) << "MORE!" && both.seekg(7) && both.get() == 'l' && both.unget() && both.get() == 'l');
    CHECK(both.seekg(2, ios::cur) && both.get() == 'e');
    both.close();
    CHECK(contents("a") == "42 2.5\nline\nMORE!" && std::ifstream("a", ios::ate).tellg() == 17);
    CHECK(!std::ifstream("missing") && !std::ofstream("missing/a") && !std::fstream("missing"));

    std::ofstream unbuffered;
    unbuffered.rdbuf()->pubsetbuf(nullptr, 0);
    unbuffered.open("b");
    CHECK(unbuffered << "at once" && contents("b") == "at once");
    CHECK(!(std::ofstream("/dev/full") << "lost" << std::flush));
}

static void binary_and_wide()
{
    std::string bytes(100000, 0);
    for (size_t place = 0; place < bytes.size(); place++)
        bytes[place] = place * 7 + place / 256;
    CHECK(std::ofstream("b", ios::binary).write(bytes.data(), bytes.size()).flush() && contents("b") == bytes);

    std::locale utf8(std::locale::classic(), new std::codecvt_utf8<wchar_t>);
    std::wfstream wide;
    std::wstring word;
    wide.imbue(utf8);
    wide.open("w", ios::in | ios::out | ios::trunc);
    CHECK(wide << L"gr\u00fc\u00df \u20ac" << std::flush && contents("w") == "gr\xc3\xbc\xc3\x9f \xe2\x82\xac");
    CHECK(wide.seekg(0) >> word && word == L"gr\u00fc\u00df");
    CHECK(std::wofstream("w") << L"plain " << 5 << std::flush && contents("w") == "plain 5");
}

// A 32-bit core cannot reach so far, and must not arrive somewhere else.
static void large_files()
{
    const long long size = 5LL << 30;
    const bool reaches = sizeof(void *) == 8;
    std::ifstream in("huge");
    std::error_code error;
    CHECK(in.seekg(1 << 30) && in.get() == 0);
    CHECK(reaches ? in.seekg(0, ios::end).tellg() == size : !in.seekg(0, ios::end));
    in.clear();
    if (sizeof(std::streamoff) == 8)
        CHECK(reaches ? in.seekg(size - 1).get() == 0 && in.get() == EOF : !in.seekg(size - 1));
    CHECK(reaches ? fs::file_size("huge") == size : (fs::file_size("huge", error), error == std::errc::value_too_large));
}

static void file_system()
{
    CHECK(fs::is_regular_file("a") && fs::file_size("a") == 17 && fs::is_directory("folder") && !fs::exists("missing"));
    CHECK(fs::directory_entry("a").file_size() == 17 && fs::exists(fs::current_path() / "a"));
    fs::rename("a", "folder/c");
    CHECK(fs::copy_file("folder/c", "d") && contents("d") == contents("folder/c") && !fs::exists("a"));

    std::error_code error;
#define REFUSED(call) CHECK((error.clear(), (void)call, error == std::errc::function_not_supported))
    REFUSED(fs::create_directory("new", error));
    REFUSED(fs::directory_iterator("folder", error));
    REFUSED(fs::equivalent("b", "d", error));
    REFUSED(fs::last_write_time("d", error));
    REFUSED(fs::hard_link_count("d", error));
    REFUSED(fs::is_symlink("d", error));
    REFUSED(fs::resize_file("d", 1, error));
    REFUSED(fs::canonical("d", error));
    REFUSED(fs::space(".", error));

    CHECK(fs::remove_all("folder", error) == uintmax_t(-1) && error == std::errc::directory_not_empty);
    CHECK(fs::remove("folder/c") && !fs::remove("folder/c") && fs::remove_all("folder") == 1 && !fs::remove_all("folder"));
    try {
        CHECK(!fs::file_size("missing") && false);
    } catch (const fs::filesystem_error &caught) {
        CHECK(caught.code() == std::errc::no_such_file_or_directory && caught.path1() == "missing");
    }
}

template <class Char> static void blanks()
{
    const std::locale classic;
    for (Char c = 0; c < 127; c++)
        CHECK(std::isblank(c, classic) == (c == ' ' || c == '\t') && std::isprint(c, classic) == (c >= ' '));
    const Char text[] = {'a', '\t', ' ', '\n'};
    const auto &types = std::use_facet<std::ctype<Char>>(classic);
    CHECK(types.scan_is(types.blank, text, text + 4) == text + 1 && types.scan_not(types.blank, text + 1, text + 4) == text + 3);
}

int main()
{
    blanks<char>();
    blanks<wchar_t>();
    text_and_seeks();
    binary_and_wide();
    large_files();
    file_system();
    std::random_device random;
    CHECK(random() != random() || random() != random());
    return OUTCOME;
}
