# Built through `npm run build`, which finds Emscripten. docs/architecture.md explains the builds.
cmake_minimum_required(VERSION 3.20)
project(smolder_tensor CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_EXECUTABLE_SUFFIX .js)

option(SMOLDER_CHECKED "Build with AddressSanitizer, UBSan and allocation faults" OFF)

file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS src/kernels/*.cpp)
file(GLOB_RECURSE HOT_SOURCES CONFIGURE_DEPENDS src/runtime/*.cpp src/tensor/*.cpp)
file(GLOB_RECURSE COLD_SOURCES CONFIGURE_DEPENDS src/autodiff/*.cpp src/primitives/*.cpp src/ops/*.cpp)
file(GLOB_RECURSE ONNX_SOURCES CONFIGURE_DEPENDS src/graph/*.cpp src/onnx/*.cpp)
file(GLOB BINDING_SOURCES CONFIGURE_DEPENDS bindings/embind/*.cpp)

include_directories(src)
# Integers wrap, and a multiply-add is fused only where a kernel asks, so that builds agree elsewhere.
add_compile_options(-msimd128 -matomics -fwasm-exceptions -fwrapv -fno-strict-aliasing -ffp-contract=off
  -fno-math-errno -fno-threadsafe-statics -fno-rtti
  -Wall -Wextra -Wno-missing-designated-field-initializers -Wno-c++23-lambda-attributes)
set(GLUE_LIBRARY ${CMAKE_SOURCE_DIR}/bindings/embind/library.js)
add_link_options(-fwasm-exceptions --js-library=${GLUE_LIBRARY} -sDYNAMIC_EXECUTION=0 -sMODULARIZE
  -sEXPORT_ES6 -sENVIRONMENT=web,worker -sFILESYSTEM=0 -sIMPORTED_MEMORY -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
  -sINCOMING_MODULE_JS_API=wasmMemory,instantiateWasm -sEXPORTED_RUNTIME_METHODS=HEAPU8,HEAPU32,HEAP32,HEAPF64,wasmExports
  -Wno-version-check)

if(SMOLDER_CHECKED)
  add_compile_options(-DSMOLDER_CHECKED -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined -sSTACK_SIZE=4MB)
else()
  add_link_options(-sSHARED_MEMORY -sINITIAL_MEMORY=2MB -sSTACK_SIZE=512KB)
endif()

# Kernels are written in vectors by hand. Everything above them is built for size.
set(KERNEL_OPTIONS -O2 -fno-unroll-loops -fno-vectorize -fno-slp-vectorize)
foreach(finish release draft)
  # As one program, these need less code to clean up after exceptions. That makes each link slow.
  set(whole_program $<$<STREQUAL:${finish},release>:-flto>)
  add_library(${finish}_hot OBJECT ${HOT_SOURCES})
  target_compile_options(${finish}_hot PRIVATE -Os ${whole_program})
  add_library(${finish}_cold OBJECT ${COLD_SOURCES})
  target_compile_options(${finish}_cold PRIVATE -Oz ${whole_program})
  add_library(${finish}_binding OBJECT ${BINDING_SOURCES})
  target_compile_options(${finish}_binding PRIVATE -Oz -DEMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0 ${whole_program})
  target_precompile_headers(${finish}_binding PRIVATE <emscripten/bind.h>)
endforeach()
add_library(onnx OBJECT ${ONNX_SOURCES})
# scripts/lib/split.js moves this code and its data to a module of their own. The linker would mix read-only strings
# with the core's.
target_compile_options(onnx PRIVATE -Oz -fwritable-strings)

# Speed is settled by the compiler, so the link is for size, and picks libm's versions without tables. It must
# leave kernels as they are: Binaryen ignores `noinline`, and merging functions makes their calls indirect.
# Inlining across files would make functions less alike, and so larger once they are compressed.
# The split goes by functions' names, so equal ones are merged only after it. Data is left whole, as its
# zeros compress better than the code that would skip them.
set(skipped --skip-pass=merge-similar-functions,--skip-pass=duplicate-function-elimination,--skip-pass=memory-packing)
set(release_link -Oz --emit-symbol-map -Wl,-mllvm,-inline-threshold=-30000
  -sBINARYEN_EXTRA_PASSES=${skipped},--one-caller-inline-max-function-size=30)
# The draft link skips the optimizer, and keeps function names for profiles.
set(draft_link -O1 --profiling-funcs -sASSERTIONS=0)

foreach(flavor baseline relaxed)
  add_library(${flavor}_kernels OBJECT ${KERNEL_SOURCES})
  target_compile_options(${flavor}_kernels PRIVATE ${KERNEL_OPTIONS} $<$<STREQUAL:${flavor},relaxed>:-mrelaxed-simd>)
  foreach(finish release draft)
    set(target ${flavor}_${finish})
    add_executable(${target} EXCLUDE_FROM_ALL)
    target_link_libraries(${target} PRIVATE ${flavor}_kernels ${finish}_hot ${finish}_cold ${finish}_binding onnx)
    target_link_options(${target} PRIVATE ${${finish}_link} $<$<STREQUAL:${finish},release>:-Wl,--Map=${target}/smolder.map>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME smolder RUNTIME_OUTPUT_DIRECTORY ${target}
      LINK_DEPENDS ${GLUE_LIBRARY})
  endforeach()
endforeach()
