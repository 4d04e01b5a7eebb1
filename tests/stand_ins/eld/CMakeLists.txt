# A stand-in for eld, as an external project of LLVM's. As in eld, the component and the program are `ld.eld`.
configure_file(ld.eld.py ${LLVM_RUNTIME_OUTPUT_INTDIR}/ld.eld COPYONLY)
add_custom_target(ld.eld ALL)
install(PROGRAMS ${LLVM_RUNTIME_OUTPUT_INTDIR}/ld.eld DESTINATION bin COMPONENT ld.eld)
add_llvm_install_targets(install-ld.eld DEPENDS ld.eld COMPONENT ld.eld)
