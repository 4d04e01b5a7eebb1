# On bare metal, the files of src/bare take the place of these.
ifeq ($(IS_BARE),yes)
REPLACED = crt/% ldso/% src/malloc/mallocng/% src/malloc/lite_malloc.o src/exit/_Exit.o src/exit/abort.o \
	src/errno/__errno_location.o src/env/__libc_start_main.o src/stdio/__stdio_write.o src/stdio/__stdout_write.o \
	src/stdio/__stdio_read.o src/stdio/__stdio_seek.o src/stdio/__stdio_close.o src/thread/arm/% src/ldso/arm/%
ALL_OBJS := $(filter-out $(addprefix obj/,$(REPLACED)),$(ALL_OBJS)) obj/crt/crt1.o
obj/crt/crt1.o: $(srcdir)/src/bare/crt1.in
	$(CC) $(CFLAGS_ALL) -xc -c -o $@ $<
else
ALL_OBJS := $(filter-out obj/src/bare/%,$(ALL_OBJS))
endif

# The fork has no such header. It tells tests what the library was built with.
install-headers: $(DESTDIR)$(includedir)/built_with.h
$(DESTDIR)$(includedir)/built_with.h:
	mkdir -p $(@D)
	echo $(firstword $(AR)) $(filter -D%,$(CPPFLAGS) $(CC)) >$@
