// The 16-bit code and the brick codec, on memory.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/chunk_fill.hpp>
#include <latkit/codec/bricks/chunks.hpp>
#include <latkit/codec/bricks/model.hpp>
#include <latkit/codec/bricks/number_kind.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/codec/bricks/trainer.hpp>
#include <latkit/codec/bricks/workspace.hpp>
#include <latkit/codec/fp16.hpp>
#include <latkit/codec/fp16_row.hpp>
