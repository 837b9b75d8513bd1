#pragma once

#include "base/map.h"
