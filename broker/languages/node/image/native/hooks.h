// Has Node's own calls of a C library function go to `replacement`. Other libraries and child programs keep theirs.
void redirect(const char *name, void *replacement);

void follow_adapters_clock(void);
void toggle_own_clock(void);
void silence_inspector(void);
