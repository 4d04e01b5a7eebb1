# Makes each external definition in LLVM's assembly linkonce_odr, and drops the OpenCL version that each file added.
/^!opencl\.ocl\.version = /d
/^(define|@("[^"]*"|[^ ]*) =) (private|internal|available_externally|(linkonce|weak)(_odr)?|common|appending|extern_weak|external) /b
/^@("[^"]*"|[^ ]*) = ([a-z_]+ )*(alias|ifunc) /b
s/^(define|@("[^"]*"|[^ ]*) =) /&linkonce_odr /
