// Finds the files of a problem, and refuses a folder in which one would be overlooked.
#pragma once

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <iostream>
#include <locale>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <residua/io.hpp>

#include "solve_control/format.hpp"
#include "support/paths.hpp"

namespace solve_control {

struct found_file {
  const array_format* format;
  std::string path;
};

// The names in a folder, in their own case. Hidden ones, such as the ._A.npy of macOS, are left out.
class listing {
 public:
  explicit listing(const std::filesystem::path& folder) : folder_(folder) {
    std::error_code failure;
    const std::filesystem::directory_iterator entries(folder, failure);
    if (failure) throw residua::io::file_error(folder, "cannot read it as a folder: " + failure.message());
    for (const auto& entry : entries) {
      if (const std::string name = entry.path().filename().string(); !name.starts_with('.'))
        names_.insert(name);
    }
  }

  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  [[nodiscard]] bool has(const std::string& name) const { return names_.contains(name); }
  [[nodiscard]] std::string path(const std::string& name) const { return (folder_ / name).string(); }

  // On a file system that ignores case, whether the name leads to a file that is spelt otherwise.
  [[nodiscard]] bool has_in_other_case(const std::string& name) const {
    return !has(name) && std::filesystem::exists(path(name));
  }

  [[noreturn]] void refuse(const std::string& name, const std::string& cause) const {
    throw residua::io::file_error(path(name), cause);
  }

 private:
  std::filesystem::path folder_;
  std::set<std::string> names_;
};

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = std::tolower(letter, std::locale::classic());
  return text;
}

inline bool names_one_of(const std::string& name, const std::vector<array_format>& formats) {
  return std::ranges::any_of(formats, [&](const array_format& format) { return format.file_name() == name; });
}

// The absent file that `name` may stand for, as M.npy for m.npy or M.csv; or nothing.
inline std::string absent_namesake(const listing& folder, const std::string& name,
                                   const std::vector<array_format>& formats) {
  const std::string stem = lower_case(name.substr(0, name.find('.')));
  for (const array_format& format : formats) {
    if (lower_case(format.name) == stem && !folder.has(format.file_name())) return format.file_name();
  }
  return "";
}

// Where the file system ignores case, q.npy cannot lie beside Q.npy, nor r.npy beside R.npy. So each has a
// second name, and there its absence may mean that it was lost.
inline std::string name_of_linear_term(const listing& folder, const std::string& vector,
                                       const std::string& matrix) {
  const std::string first = vector + ".npy";
  const std::string second = vector + "_vec.npy";
  const bool collides = folder.has_in_other_case(first) || folder.has_in_other_case(matrix + ".npy") ||
                        support::same_file(folder.path(first), folder.path(matrix + ".npy"));
  if (collides && !folder.has(second)) {
    folder.refuse(first, "it is the same file as " + matrix +
                             ".npy, as on a file system that ignores case. Save " + matrix +
                             " again, and save " + vector + " as " + second + ", even if it is zero");
  }
  if (!collides && folder.has(first) && folder.has(second))
    folder.refuse(second, "it and " + first + " both give " + vector + "; remove one");
  return folder.has(second) ? second : first;
}

// The folder may hold the user's other files, so only a likely slip is refused.
inline void look_at_other_file(const listing& folder, const std::string& name, bool with_limits) {
  const std::string lower = lower_case(name);
  if (with_limits && !folder.has("limits") &&
      (lower == "limits" || lower == "limit" || lower == "limits.npz"))
    folder.refuse(name,
                  "the limits must be .npy files in a folder named limits; --no-limits leaves them out");
  const bool is_npy = support::extension_of(name) == ".npy";
  const std::string meant = absent_namesake(folder, name, optional_arrays);
  if (with_limits && names_one_of(name, limit_arrays))
    folder.refuse(name, "it belongs in the folder " + folder.path("limits"));
  if (lower == lower_case(meant))
    folder.refuse(name, "it would be ignored; name it " + meant + ", or move it away");
  if (!meant.empty() || (is_npy && !names_one_of(name, output_arrays)))
    std::cerr << "Ignoring " << folder.path(name) << ", which is not one of the problem's files.\n";
}

// Throws if the folder has any of `files`, but none of `needed`.
inline void require_company(const listing& limits, std::initializer_list<std::string> files,
                            const std::string& needed, const std::string& or_needed, const std::string& why) {
  if (limits.has(needed) || limits.has(or_needed)) return;
  const auto* const alone = std::ranges::find_if(files, [&](const auto& name) { return limits.has(name); });
  if (alone != files.end())
    limits.refuse(*alone, "there is no " + needed + " or " + or_needed + ", so " + why);
}

inline void add_limit_files(const listing& limits, std::vector<found_file>& found) {
  std::string known;
  for (const array_format& format : limit_arrays) {
    known += (known.empty() ? "" : ", ") + format.name;
    if (limits.has(format.file_name())) found.push_back({&format, limits.path(format.file_name())});
  }
  for (const std::string& name : limits.names()) {
    if (names_one_of(name, limit_arrays)) continue;
    if (const std::string meant = absent_namesake(limits, name, limit_arrays); !meant.empty())
      limits.refuse(name, "it would be ignored; save it as " + meant + ", or move it away");
    if (const std::string extension = support::extension_of(name); extension == ".npy" || extension == ".npz")
      limits.refuse(name, "it would be ignored; the limits are .npy files named " + known);
  }
  require_company(limits, {"C.npy", "D.npy"}, "g_min.npy", "g_max.npy", "its rows have no limits");
  require_company(limits, {"g_min.npy", "g_max.npy"}, "C.npy", "D.npy", "it has no rows to limit");
  require_company(limits, {"x_l1.npy", "x_l2.npy"}, "x_min.npy", "x_max.npy", "it has no limit to make soft");
  require_company(limits, {"g_l1.npy", "g_l2.npy"}, "g_min.npy", "g_max.npy", "it has no limit to make soft");
}

// In the order of format.hpp.
inline std::vector<found_file> find_files(const std::string& path, bool with_limits) {
  const listing folder(path);
  const std::string q = name_of_linear_term(folder, "q", "Q");
  const std::string r = name_of_linear_term(folder, "r", "R");
  std::vector<found_file> found;
  std::set<std::string> others = folder.names();
  for (const array_format& format : required_arrays) {
    if (others.erase(format.file_name()) == 0)
      folder.refuse(format.file_name(), "it is missing; a problem needs A, B, Q, R and x0, each as a .npy");
    found.push_back({&format, folder.path(format.file_name())});
  }
  for (const array_format& format : optional_arrays) {
    std::string name = format.file_name();
    others.erase(name);
    if (format.name == "q") name = q;
    if (format.name == "r") name = r;
    others.erase(name);
    if (folder.has(name)) found.push_back({&format, folder.path(name)});
  }
  for (const std::string& name : others) look_at_other_file(folder, name, with_limits);
  if (with_limits && folder.has("limits")) add_limit_files(listing(folder.path("limits")), found);
  return found;
}

}  // namespace solve_control
