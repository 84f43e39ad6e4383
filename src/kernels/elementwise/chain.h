// Runs several elementwise kernels in one pass, a tile at a time, with what lies between them in the L1
// cache. Elements are numbered as they lie in the memory of the results, which are dense.
#pragma once

#include <vector>

#include "kernels/elementwise/accumulator.h"
#include "kernels/elementwise/map.h"
#include "kernels/epilogue.h"

namespace smolder::kernels {

class Chain {
 public:
  /// Names one value for each element. Each of the three functions that give one adds a step.
  using Value = int;

  explicit Chain(int size) : size_(size) {}
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain();

  /// `operands` are a dense tensor of `shape`, whose strides alone are used, and the input.
  Value read(const Dims& shape, const Strided* operands);
  /// The inputs have `computeType`. `params` must outlive the chain.
  Value map(const MapOp& op, DType computeType, const Value* inputs, int count, const MapParams& params);
  /// Gives `value` back if it has that dtype.
  Value convert(Value value, DType dtype);
  /// Keeps the last step's values. They may replace those of a dense input of the same element size.
  void store(void* to);

  /// Ends the building, and allocates.
  void prepare();
  /// The bounds, if all that the chain does is to clamp float32 `data` in place.
  std::optional<Bounds> boundsOf(const void* data) const;
  /// Works out some elements. It may run inside `parallelFor`.
  void run(int begin, int end, int thread) const;
  /// All of them, on threads if that pays.
  void run() const;

 private:
  enum class Kind : uint8_t { Dense, Periodic, Strided, Map, Convert };

  struct Step {
    Kind kind;
    DType dtype;
    uint8_t inputCount = 0;
    uint16_t inputs[kMaxOperands - 1] = {};
    /// Where the first element lies. For a result, null if it is not stored.
    char* data = nullptr;
    /// The offset of its tile in a thread's scratch, or of its pattern in the shared scratch.
    int buffer = 0;
    /// For an input, which of `nests_` has its strides, and after how many elements it repeats.
    int nest = 0;
    int period = 0;
    /// For an input that is a matrix with the chain's long rows: the bytes from one row to the next.
    int rowBytes = 0;
    int lastUse = 0;
    int itemSize = 0;
    /// For each step of a row that the accumulator runs, where the row's instructions start.
    int program = -1;
    bool startsProgram = false;
    /// A dense input that no earlier step reads, and that is therefore not yet in the cache.
    bool isFirstRead = false;
    const MapOp* op = nullptr;
    MapKernel kernel = nullptr;
    const MapParams* params = nullptr;
  };

  Value add(const Step& step);
  char* scratchOf(int thread) const { return scratch_ + sharedBytes_ + thread * threadBytes_; }
  void placeBuffers();
  bool isScalar(Value value) const;
  /// Adds the instructions for a step, unless it has none. `held` is the value in the accumulator, or -1.
  bool compile(Value value, Value held);
  bool separateStreams(int program, int firstNew);
  void compileRows();
  char* gather(const Step& step, int first, int count, char* buffer) const;

  int size_;
  int cyclesPerVector_ = 0;
  int tile_ = 0;
  /// The length of an input's long rows, if one has them. Tiles end where they do, and read them in place.
  int rowLength_ = 0;
  int sharedBytes_ = 0;
  int threadBytes_ = 0;
  char* scratch_ = nullptr;
  std::vector<Step> steps_;
  std::vector<LoopNest> nests_;
  std::vector<Instruction> instructions_;
  /// The steps whose address changes from tile to tile, and those that compute.
  std::vector<Value> moving_;
  std::vector<Value> computing_;
};

}  // namespace smolder::kernels
