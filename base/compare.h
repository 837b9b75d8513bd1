/* For qsort(): negative, zero or positive, without the overflow of a subtraction. */
#pragma once

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
