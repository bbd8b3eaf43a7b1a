// Wine 8 reads a PDB's lines only on request, and not through the calls for inlined functions, which the
// `backtrace` crate makes. So this asks for lines, and answers those calls with the plain ones, as if
// nothing were inlined. It is linked in place of the import of `GetProcAddress`.

#include <windows.h>
#include <dbghelp.h>
#include <string.h>
#include <winternl.h>

NTSTATUS NTAPI LdrGetProcedureAddress(HMODULE, const ANSI_STRING *, ULONG, FARPROC *);

static BOOL WINAPI nothing_is_inlined(void) { return FALSE; }

static DWORD WINAPI options_with_lines(void) { return SymGetOptions() | SYMOPT_LOAD_LINES; }

static BOOL WINAPI function_at(HANDLE process, DWORD64 address, ULONG context, DWORD64 *offset,
                               SYMBOL_INFOW *function) {
  return SymFromAddrW(process, address, offset, function);
}

static BOOL WINAPI line_at(HANDLE process, DWORD64 address, ULONG context, DWORD64 module,
                           DWORD *offset, IMAGEHLP_LINEW64 *line) {
  // The call for wide strings fails too. dbghelp's callers take turns, so one buffer serves them all.
  static WCHAR file[1024];
  IMAGEHLP_LINE64 narrow = {.SizeOfStruct = sizeof narrow};
  if (!SymGetLineFromAddr64(process, address, offset, &narrow)) return FALSE;
  line->LineNumber = narrow.LineNumber;
  line->FileName = file;
  return MultiByteToWideChar(CP_ACP, 0, narrow.FileName, -1, file, ARRAYSIZE(file)) > 0;
}

static void *WINAPI look_up(HMODULE library, const char *name) {
  if (!strcmp(name, "SymAddrIncludeInlineTrace") || !strcmp(name, "SymQueryInlineTrace"))
    return nothing_is_inlined;
  if (!strcmp(name, "SymFromInlineContextW")) return function_at;
  if (!strcmp(name, "SymGetLineFromInlineContextW")) return line_at;
  if (!strcmp(name, "SymGetOptions")) return options_with_lines;
  ANSI_STRING text;
  FARPROC found = NULL;
  RtlInitAnsiString(&text, name);
  LdrGetProcedureAddress(library, &text, 0, &found);
  return found;
}

void *__imp_GetProcAddress = look_up;
