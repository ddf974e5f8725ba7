// Truncated normal draws by the table method of Chopin (2011).
#pragma once

#include "numerics/random.hpp"

namespace condlca {

// Replaces each mean by a draw from N(mean, 1) truncated to positive values, exact for any mean.
void truncated_normal(Eigen::Ref<Array> means, Random& random);

}  // namespace condlca
