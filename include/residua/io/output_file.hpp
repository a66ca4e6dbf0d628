// A file that appears whole or not at all.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <residua/io/detail/c_file.hpp>
#include <residua/io/detail/draft.hpp>
#include <residua/io/file_error.hpp>
#include <residua/runtime/error.hpp>

namespace residua::io {

/// Collects bytes in a draft beside the destination, which `commit` renames over it. Until then an
/// earlier file of that name stays intact, through a full disk, an exception or a signal.
///
/// A symbolic link stays, and the file that it names is replaced, keeping its permissions. What cannot be
/// replaced is written in place: a device, a pipe, or an open descriptor such as /dev/stdout.
/// Failures throw `file_error`.
///
/// The destination's directory must be writable, and a write-protected file is refused. A replaced file is a
/// new one: it belongs to the writer, and other hard links keep the old contents.
///
/// On Linux a draft has no name until just before its rename, so a process that is killed earlier leaves
/// none. One killed in that moment, or on a file system without nameless files, such as NFS, leaves a file
/// named `.residua-` and digits, which can be deleted.
class output_file {
 public:
  /// Checks that `path` can be written, and leaves nothing on disk. Construct it before long work.
  explicit output_file(std::filesystem::path path) : path_(std::move(path)) {
    struct stat status{};
    const bool exists = ::stat(path_.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) fail(detail::last_system_error());
    if (exists && S_ISDIR(status.st_mode)) fail("it is a directory");
    if (!path_.has_filename()) fail("it names no file");

    destination_ = follow_links(path_);
    if (const int descriptor = descriptor_named_by(destination_); descriptor >= 0) {
      // Opening the path again would truncate a file that the shell opened for appending.
      file_ = detail::adopt_for_writing(::dup(descriptor));
      if (!file_) fail("it is not open for writing");
    } else if (exists && !S_ISREG(status.st_mode)) {
      file_.reset(std::fopen(path_.c_str(), "wbe"));
      if (!file_) fail(detail::last_system_error());
    } else {
      // A rename needs no permission on the file, so it would get past the owner's protection.
      if (exists && ::access(path_.c_str(), W_OK) != 0) fail(detail::last_system_error());
      uses_draft_ = true;
      create_draft();
      discard_draft();
    }
  }

  output_file(const output_file&) = delete;
  output_file(output_file&&) = delete;
  output_file& operator=(const output_file&) = delete;
  output_file& operator=(output_file&&) = delete;

  /// Discards whatever was not committed.
  ~output_file() { discard_draft(); }

  /// As it was given.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Appends bytes.
  void write(std::string_view bytes) {
    ensure_open();
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
      fail(detail::last_system_error());
    }
  }

  /// Makes `position` the next byte to write. It may lie past the end. A pipe cannot do that.
  void seek(std::size_t position) {
    ensure_open();
    if (::fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0) fail(detail::last_system_error());
  }

  /// Waits until what was written is on the disk, still as a draft. It is the slow part of a commit.
  void flush() {
    ensure_open();
    // Without the sync, a power cut could leave the new name on a file whose data never reached the disk.
    if (std::fflush(file_.get()) != 0 || (uses_draft_ && ::fsync(::fileno(file_.get())) != 0)) {
      fail(detail::last_system_error());
    }
  }

  /// Makes what was written appear at the path. After this, or any failure, further use throws `usage_error`.
  void commit() {
    flush();
    close();
    replace_destination();
  }

 private:
  friend void commit_together(const std::vector<output_file*>& files);

  // The last step that needs room on the disk. Only a file with a name can replace another.
  void close() {
    ensure_open();
    if (uses_draft_ && draft_.empty()) {
      const std::filesystem::path name = detail::new_draft_name(destination_.parent_path());
      if (!detail::give_name(file_, name)) fail(detail::last_system_error());
      draft_ = name;
    }
    finished_ = true;
    if (std::fclose(file_.release()) != 0) fail(detail::last_system_error());
  }

  void replace_destination() {
    if (uses_draft_ && std::rename(draft_.c_str(), destination_.c_str()) != 0)
      fail(detail::last_system_error());
    draft_.clear();
  }

  // Unlike `canonical`, this also follows a link to a file that does not exist yet. The constructor's stat
  // has ruled out a loop.
  static std::filesystem::path follow_links(const std::filesystem::path& start) {
    std::filesystem::path path = std::filesystem::absolute(start);
    while (descriptor_named_by(path) < 0) {
      std::error_code not_a_link;
      const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
      if (not_a_link) break;
      path = path.parent_path() / target;
    }
    return path;
  }

  // N for /dev/fd/N under any of its names, else -1.
  static int descriptor_named_by(const std::filesystem::path& path) {
    int descriptor = -1;
    std::error_code absent;
    if (std::filesystem::equivalent(path.parent_path(), "/dev/fd", absent)) {
      const std::string name = path.filename().string();
      std::from_chars(name.data(), name.data() + name.size(), descriptor);
    }
    return descriptor;
  }

  void create_draft() {
    const std::filesystem::path folder = destination_.parent_path();
    file_ = detail::open_nameless(folder);
    if (!file_) {
      const std::filesystem::path name = detail::new_draft_name(folder);
      file_.reset(std::fopen(name.c_str(), "wbxe"));
      if (!file_)
        fail(errno == ENOENT ? "there is no directory " + folder.string() : detail::last_system_error());
      draft_ = name;
    }
    // A file system without permissions refuses the change, and loses nothing by it.
    struct stat earlier{};
    if (::stat(destination_.c_str(), &earlier) == 0) ::fchmod(::fileno(file_.get()), earlier.st_mode & 0777U);
  }

  void discard_draft() noexcept {
    file_.reset();
    if (!draft_.empty()) ::unlink(draft_.c_str());
    draft_.clear();
  }

  void ensure_open() {
    if (finished_) throw usage_error(path_.string() + ": the output was already committed, or has failed");
    if (!file_) create_draft();
  }

  void abandon() noexcept {
    finished_ = true;
    discard_draft();
  }

  [[noreturn]] void fail(const std::string& cause) {
    abandon();
    throw file_error(path_, "cannot write: " + cause);
  }

  std::filesystem::path path_;         // As the caller spelled it, for messages.
  std::filesystem::path destination_;  // With links followed.
  std::filesystem::path draft_;        // Empty unless a draft has a name.
  detail::c_file file_;
  bool uses_draft_ = false;
  bool finished_ = false;
};

/// Commits outputs that belong together. All are on the disk before the first replaces an earlier file, so a
/// full disk leaves every earlier one. A process that ends between two renames leaves each file whole, but
/// some new and some old. A failure abandons all that are not yet committed.
inline void commit_together(const std::vector<output_file*>& files) {
  try {
    for (output_file* file : files) file->flush();
    for (output_file* file : files) file->close();
    for (output_file* file : files) file->replace_destination();
  } catch (...) {
    for (output_file* file : files) file->abandon();
    throw;
  }
}

}  // namespace residua::io
