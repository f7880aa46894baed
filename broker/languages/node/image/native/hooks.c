// The addon that changes what Node gets from the C library, by rewriting its table of imported functions.
// LD_PRELOAD would do the same, but to every program that Node starts too.
#define _GNU_SOURCE
#include "hooks.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
  const char *name;
  void *replacement;
};

static void rewrite(ElfW(Addr) base, const ElfW(Dyn) *dynamic, const struct request *request) {
  ElfW(Addr) tags[DT_JMPREL + 1];
  for (int tag = 0; tag <= DT_JMPREL; tag++) tags[tag] = 0;
  for (; dynamic->d_tag != DT_NULL; dynamic++)
    if (dynamic->d_tag <= DT_JMPREL) tags[dynamic->d_tag] = dynamic->d_un.d_ptr;
  // glibc has added the base to these addresses, and musl has not.
  ElfW(Addr) shift = tags[DT_SYMTAB] < base ? base : 0;
  const ElfW(Sym) *symbols = (void *)(tags[DT_SYMTAB] + shift);
  const char *names = (void *)(tags[DT_STRTAB] + shift);
  const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
  ElfW(Addr) page = getpagesize();
  for (int table = 0; table < 2; table++) {
    const ElfW(Rela) *entries = (void *)(tags[tables[table][0]] + shift);
    for (size_t index = 0; index < tags[tables[table][1]] / sizeof *entries; index++) {
      size_t symbol = ELF64_R_SYM(entries[index].r_info);
      if (!symbol || strcmp(names + symbols[symbol].st_name, request->name) != 0) continue;
      ElfW(Addr) slot = base + entries[index].r_offset;
      if (mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE) == 0) *(void **)slot = request->replacement;
    }
  }
}

static int visit(struct dl_phdr_info *object, size_t size, void *request) {
  const char *name = object->dlpi_name;
  const char *last = strrchr(name, '/');
  // Some builds keep Node and libuv in libraries of their own.
  if (*name && !strstr(name, "/libnode.") && !strstr(name, "/libuv.") && !(last && strcmp(last, "/node") == 0)) return 0;
  for (int index = 0; index < object->dlpi_phnum; index++)
    if (object->dlpi_phdr[index].p_type == PT_DYNAMIC)
      rewrite(object->dlpi_addr, (void *)(object->dlpi_addr + object->dlpi_phdr[index].p_vaddr), request);
  return 0;
}

void redirect(const char *name, void *replacement) {
  struct request request = {name, replacement};
  dl_iterate_phdr(visit, &request);
}

__attribute__((visibility("default"))) void *napi_register_module_v1(void *env, void *exports) {
  // program/standby.cjs loads it again before and after its wait.
  static int is_loaded;
  if (is_loaded) {
    toggle_own_clock();
    return exports;
  }
  is_loaded = 1;
  follow_adapters_clock();
  silence_inspector();
  return exports;
}
