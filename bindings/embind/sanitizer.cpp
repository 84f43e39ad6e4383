// The settings of the checked build.
#ifdef SMOLDER_CHECKED

/// Recording a stack at each allocation goes through JavaScript, and takes most of a run's time. An
/// allocation that is too large must fail as it does in the other builds.
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=0:allocator_may_return_null=1";
}

#endif
