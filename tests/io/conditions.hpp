// Awkward surroundings for a reader or a writer: a pipe, a full disk, a foreign locale.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <csignal>
#include <locale>
#include <string>

/// A pipe that holds a few bytes and then ends.
class filled_pipe {
 public:
  explicit filled_pipe(const std::string& bytes) {
    REQUIRE(::pipe(ends_.data()) == 0);
    REQUIRE(::write(ends_[1], bytes.data(), bytes.size()) == std::ssize(bytes));
    ::close(ends_[1]);
  }
  filled_pipe(const filled_pipe&) = delete;
  filled_pipe& operator=(const filled_pipe&) = delete;
  ~filled_pipe() { ::close(ends_[0]); }

  [[nodiscard]] std::string path() const { return "/dev/fd/" + std::to_string(ends_[0]); }

 private:
  std::array<int, 2> ends_{};
};

/// While it lives, no file can grow past 100 bytes, as on a disk that fills up.
class small_disk {
 public:
  small_disk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    REQUIRE(::getrlimit(RLIMIT_FSIZE, &earlier_) == 0);
    const rlimit small{100, earlier_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
  }
  small_disk(const small_disk&) = delete;
  small_disk& operator=(const small_disk&) = delete;
  ~small_disk() {
    ::setrlimit(RLIMIT_FSIZE, &earlier_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit earlier_{};
};

/// While it lives, streams print 1234.5 as "1.234,5".
class german_numbers {
 public:
  german_numbers() : earlier_(std::locale::global(std::locale(std::locale(), new punctuation))) {}
  german_numbers(const german_numbers&) = delete;
  german_numbers& operator=(const german_numbers&) = delete;
  ~german_numbers() { std::locale::global(earlier_); }

 private:
  struct punctuation : std::numpunct<char> {
   protected:
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };

  std::locale earlier_;
};
