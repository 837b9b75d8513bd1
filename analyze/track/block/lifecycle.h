#pragma once

#include "analyze/track/lifecycle.h"
