# mingw-w64's own rules, and ours for what lies outside them. FOLDER is the architecture's folder of libraries.
include Makefile

# winpthreads' own build goes through libtool, which takes longer to configure than these files take to compile.
PTHREADS := ../src/mingw-w64-libraries/winpthreads/src

pthreads/%.o: $(PTHREADS)/%.c
	$(CC) $(CFLAGS) -DIN_WINPTHREAD -DWIN32_LEAN_AND_MEAN -D__USE_MINGW_ANSI_STDIO=0 -c -o $@ $<

$(FOLDER)/libwinpthread.a: $(patsubst $(PTHREADS)/%.c,pthreads/%.o,$(sort $(wildcard $(PTHREADS)/*.c)))
	$(AR) rcsD $@ $^

$(FOLDER)/libpthread.a: $(FOLDER)/libwinpthread.a
	cp $< $@

FORMATS := formats/printf.o formats/scanf.o formats/console.o

$(FORMATS): %.o: %.c
	$(CC) $(CFLAGS) -D__USE_MINGW_ANSI_STDIO=0 -c -o $@ $<

lib64/libucrt_extra.a: $(FORMATS)
lib64_libucrt_extra_a_OBJECTS += $(FORMATS)

libraries.txt:
	$(file >$@,$(sort $(notdir $($(FOLDER)_LIBRARIES) $($(FOLDER)_DATA))))
