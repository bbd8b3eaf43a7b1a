// What code built for MSVC expects of its C runtime, and mingw-w64's lacks.

// Only its presence matters: it says that the program uses floating point.
int _fltused;

// A panic's type descriptor points at `type_info`'s table of methods, which is never called.
void *const type_info_methods[2] __asm__("\"??_7type_info@@6B@\"");

// Both compilers probe a large stack frame in the same way, under different names.
__asm__(".text; .globl __chkstk; __chkstk: jmp ___chkstk_ms");
