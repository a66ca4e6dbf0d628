// The library's version. CMakeLists.txt reads it from here.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): they are for `#if`.
#define RESIDUA_VERSION_MAJOR 0
#define RESIDUA_VERSION_MINOR 2
#define RESIDUA_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// One number that grows with each release: 1.2.3 is 10203.
#define RESIDUA_VERSION (RESIDUA_VERSION_MAJOR * 10000 + RESIDUA_VERSION_MINOR * 100 + RESIDUA_VERSION_PATCH)
