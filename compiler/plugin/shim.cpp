#include "compiler/plugin/shim.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/ProfileData/InstrProfReader.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/Instrumentation/PGOInstrumentation.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace
{

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LLVM's own way
cl::list<std::string> options("ctxprof", cl::Hidden);

/* A linker optimises its modules on several threads. */
thread_local ModuleAnalysisManager *analyses;

struct AfterOptimising : PassInfoMixin<AfterOptimising> {
	static bool isRequired()
	{
		return true;
	}

	PreservedAnalyses run(Module &module, ModuleAnalysisManager &)
	{
		shim_callbacks.after_optimising(wrap(&module));
		return PreservedAnalyses::none();
	}
};

void register_callbacks(PassBuilder &builder)
{
	const auto last = [](ModulePassManager &passes, auto...) {
		passes.addPass(AfterOptimising());
	};

	builder.registerAnalysisRegistrationCallback(
		[](ModuleAnalysisManager &manager) { analyses = &manager; });
	builder.registerOptimizerLastEPCallback(last);
	builder.registerFullLinkTimeOptimizationLastEPCallback(last);

	/* No extension point lies where PGO instruments or applies a profile.
	 */
	builder.getPassInstrumentationCallbacks()
		->registerShouldRunOptionalPassCallback([](StringRef pass,
							   const Any &unit) {
			const auto *module = any_cast<const Module *>(&unit);

			return !module ||
			       shim_callbacks.should_run(pass.str().c_str(),
							 wrap(*module));
		});
}

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo
llvmGetPassPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "ctxprof", CTXPROF_VERSION,
		 register_callbacks };
}

const char *shim_option(size_t index)
{
	return index < options.size() ? options[index].c_str() : nullptr;
}

void shim_invalidate(LLVMModuleRef module)
{
	analyses->invalidate(*unwrap(module), PreservedAnalyses::none());
}

void shim_instrument(LLVMModuleRef module)
{
	auto &entry = *static_cast<cl::opt<bool> *>(
		cl::getRegisteredOptions()["pgo-instrument-entry"]);
	const bool before = entry;

	shim_invalidate(module);
	entry = true;
	PGOInstrumentationGen(
#if LLVM_VERSION_MAJOR >= 20
		PGOInstrumentationType::FDO
#endif
		)
		.run(*unwrap(module), *analyses);
	entry = before;
}

char *shim_profile_name(LLVMValueRef function)
{
	return strdup(getIRPGOFuncName(*unwrap<Function>(function)).c_str());
}

void shim_each_record(const char *path, void (*visit)(const char *, void *),
		      void *context)
{
	auto reader =
		IndexedInstrProfReader::create(path, *vfs::getRealFileSystem());

	if (!reader)
		return consumeError(reader.takeError());
	for (const NamedInstrProfRecord &record : **reader)
		visit(record.Name.str().c_str(), context);
}

void shim_clone(LLVMValueRef to, LLVMValueRef from)
{
	Function *copy = unwrap<Function>(to),
		 *original = unwrap<Function>(from);
	SmallVector<ReturnInst *> returns;
	ValueToValueMapTy map;

	for (Argument &argument : original->args())
		map[&argument] = copy->getArg(argument.getArgNo());
	CloneFunctionInto(copy, original, map,
			  CloneFunctionChangeType::GlobalChanges, returns);
}

LLVMBasicBlockRef shim_split_block(LLVMValueRef instruction)
{
	Instruction *first = unwrap<Instruction>(instruction);

	return wrap(first->getParent()->splitBasicBlock(first));
}

void shim_delete_blocks(LLVMValueRef function)
{
	Function &emptied = *unwrap<Function>(function);

	for (BasicBlock &block : emptied)
		block.dropAllReferences();
	emptied.erase(emptied.begin(), emptied.end());
}

void shim_keep(LLVMValueRef *globals, size_t count, bool in_linker)
{
	const ArrayRef<GlobalValue *> list(
		unwrap<GlobalValue>(globals, static_cast<unsigned>(count)),
		count);

	if (count)
		(in_linker ? appendToUsed
			   : appendToCompilerUsed)(*list[0]->getParent(), list);
}

bool shim_release(LLVMModuleRef module, bool (*release)(LLVMValueRef global))
{
	size_t count = 0;

	removeFromUsedLists(*unwrap(module), [&](Constant *global) {
		return release(wrap(global)) && ++count;
	});
	return count;
}

bool shim_emits_debug_info(LLVMModuleRef module)
{
	return !unwrap(module)->debug_compile_units().empty();
}

bool shim_is_address_taken(LLVMValueRef function)
{
	return unwrap<Function>(function)->hasAddressTaken();
}

bool shim_is_dso_local(LLVMValueRef global)
{
	return unwrap<GlobalValue>(global)->isDSOLocal();
}

bool shim_is_library_function(LLVMValueRef function)
{
	Function &declared = *unwrap<Function>(function);
	static const TargetLibraryInfoImpl target(
		Triple(declared.getParent()->getTargetTriple()));
	LibFunc which;

	return TargetLibraryInfo(target).getLibFunc(declared, which);
}

void shim_set_section_prefix(LLVMValueRef function, const char *prefix)
{
	unwrap<Function>(function)->setSectionPrefix(prefix);
}
