/* The layout of the document that `explain` builds. */
#pragma once

#include "render/document.h"

extern const struct layout explain_layout;
