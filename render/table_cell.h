/* One cell in each format. Private to the table. */
#pragma once

#include "render/table.h"

/* Longer text is cut. It fits any path. */
#define CELL_MAX_TEXT 8192
/* The room that each function below needs: every byte escaped, and quotes. */
#define CELL_MAX_BYTES (2 * CELL_MAX_TEXT + 8)

/* Each returns the end of what it wrote, which it does not terminate. */
char *cell_put_text(char *target, enum column_type type, union cell cell);
char *cell_put_json(char *target, enum column_type type, union cell cell);
char *cell_put_csv(char *target, enum column_type type, union cell cell);
