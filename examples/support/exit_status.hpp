// How a program ends.
#pragma once

#include <CLI/CLI.hpp>
#include <csignal>
#include <exception>
#include <iostream>
#include <new>
#include <stdexcept>

namespace support {

inline constexpr int exit_solved = 0;      ///< Converged, or ran the fixed budget that was asked for.
inline constexpr int exit_not_solved = 1;  ///< Did not converge. The output is still written.
inline constexpr int exit_refused = 2;     ///< Bad usage or input, or a failure of the device or the disk.

/// The whole of a tool's `main`: fills `Options` from the command line and returns `run` of them. An
/// exception becomes a message on standard error and `exit_refused`.
template <class Options>
int run_tool(int argc, char** argv, const char* name, const char* description,
             void (*add_options)(CLI::App&, Options&), int (*run)(const Options&)) {
  // A file size limit then fails a write, like a full disk.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    Options options;
    CLI::App app(description, name);
    add_options(app, options);
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request_for_help) {
      return app.exit(request_for_help);
    }
    const int status = run(options);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const CLI::ParseError& error) {
    std::cerr << name << ": " << error.what() << "\nRun with --help for the options.\n";
  } catch (const std::bad_alloc&) {
    std::cerr << name << ": not enough memory\n";
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
  }
  return exit_refused;
}

}  // namespace support
