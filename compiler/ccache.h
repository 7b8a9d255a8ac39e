/*
 * ctxprof-cc includes this when ccache runs it. ccache knows a compiler by its
 * file, and so cannot tell which clang ours will choose. The mere mention of
 * __TIME__ makes it hash the preprocessed source, and this puts clang's version
 * there.
 */
#pragma clang system_header
#ifndef __ASSEMBLER__
__extension__ _Static_assert(1, __clang_version__);
#endif
