/* LLVM's runtime counts nothing until it is told to. */
void __llvm_ctx_profile_start_collection(unsigned detection_seconds);

__attribute__((constructor)) static void start(void)
{
	__llvm_ctx_profile_start_collection(0);
}
