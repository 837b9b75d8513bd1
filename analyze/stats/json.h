/* These older names remain until every view has moved to render/tree.h. */
#pragma once

#include "render/tree.h"

#define json_count count_json
#define json_measure measure_json
#define json_ratio ratio_json
#define json_name name_json
#define json_typed typed_json
#define json_warnings warnings_json
#define json_member tree_member
#define json_object_of tree_object_of
#define json_build_object tree_build_object
#define json_pick tree_pick
#define json_put tree_put
#define json_put_all tree_put_all
#define json_append tree_append
#define json_add tree_add
#define json_at tree_find
#define json_integer_at tree_find_integer
#define json_number_at tree_find_number
#define json_string_at tree_find_string
