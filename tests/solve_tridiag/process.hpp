// Runs a program with its standard streams on files.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

using arguments = std::vector<std::string>;

/// A child process, which is killed if nobody waited for it.
class process {
 public:
  process(arguments command, const std::string& in, const std::string& out, const std::string& err) {
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    posix_spawn_file_actions_t streams;
    ::posix_spawn_file_actions_init(&streams);
    constexpr int write_flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY;
    ::posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, out.c_str(), write_flags, 0600);
    ::posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, err.c_str(), write_flags, 0600);
    const int error = ::posix_spawnp(&id_, words.front(), &streams, nullptr, words.data(), environ);
    ::posix_spawn_file_actions_destroy(&streams);
    REQUIRE(error == 0);
  }
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  /// The exit status, or minus the signal that ended it.
  int wait() {
    int status = 0;
    REQUIRE(::waitpid(std::exchange(id_, 0), &status, 0) > 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  pid_t id_ = 0;
};
