/* What link_once.sed does, without the trip through text, which reorders each function's table of names. `lli` runs it,
   and so supplies LLVM's functions where LLVM's headers are not installed. */
typedef void *Ref;

int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, Ref *buffer, char **message);
int LLVMParseBitcode2(Ref buffer, Ref *module);
int LLVMWriteBitcodeToFile(Ref module, const char *path);
Ref LLVMGetNamedMetadata(Ref module, const char *name, __SIZE_TYPE__ length);
Ref LLVMGetFirstFunction(Ref), LLVMGetNextFunction(Ref), LLVMGetFirstGlobal(Ref), LLVMGetNextGlobal(Ref);
int LLVMIsDeclaration(Ref), LLVMGetLinkage(Ref);
void LLVMSetLinkage(Ref, int);
/* The C interface lacks it. */
void erase_named_metadata(Ref module, Ref node) __asm__("_ZN4llvm6Module18eraseNamedMetadataEPNS_11NamedMDNodeE");

enum { EXTERNAL = 0, LINK_ONCE_ODR = 3 };

static void link_once(Ref value, Ref (*next)(Ref)) {
    for (; value; value = next(value))
        if (!LLVMIsDeclaration(value) && LLVMGetLinkage(value) == EXTERNAL)
            LLVMSetLinkage(value, LINK_ONCE_ODR);
}

int main(int count, char **paths) {
    static const char name[] = "opencl.ocl.version";
    Ref buffer, module;
    char *message;
    if (count != 3 || LLVMCreateMemoryBufferWithContentsOfFile(paths[1], &buffer, &message) || LLVMParseBitcode2(buffer, &module))
        return 1;
    Ref version = LLVMGetNamedMetadata(module, name, sizeof name - 1);
    if (version)
        erase_named_metadata(module, version);
    link_once(LLVMGetFirstFunction(module), LLVMGetNextFunction);
    link_once(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
    return LLVMWriteBitcodeToFile(module, paths[2]);
}
