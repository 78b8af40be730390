// Changes to the text of PTX, by which it comes to stand alone and to name lines that a reader can
// open. All of these throw Unsupported for text that is not PTX.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kwitness::inline gpu_code {

// One module with the functions and variables of all.
std::string LinkPtx(const std::vector<std::string>& modules);

// Code that was built without -lineinfo gets the lines of its own text. Unless `holder` is just
// that text, it is kept in the cache under that file's name.
std::string WithOwnLines(const std::string& ptx, const std::filesystem::path& holder);

// Lines of a source that KeepSource holds become those of the file that spells it out, if one of
// `near` or a file beside them does.
std::string WithLinesAsWritten(const std::string& ptx,
                               const std::vector<std::filesystem::path>& near);

// Empty unless the file is one of the toolkit's, or of a package that compiles kernels.
std::string LibraryFolderOf(const std::string& file);

// The folders of the headers and packages that it names and that are not the user's.
std::vector<std::string> LibraryFoldersOf(const std::string& ptx);

}  // namespace kwitness::inline gpu_code
