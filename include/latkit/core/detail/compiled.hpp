// How the library's heavy parts come to be compiled; docs/reference/building.md has the user's
// view.
//
// A format's public templates erase their types and call a few plain functions, its entry points.
// By default its detail/entry_points.hpp includes their definitions. With
// LATKIT_SEPARATE_COMPILATION it only declares them, and source.hpp defines them in one unit.
#pragma once

// Marks the definition of an entry point. source.hpp redefines it as nothing.
#define LATKIT_ENTRY_POINT inline
