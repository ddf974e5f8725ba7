// What a kind of dependence must provide. Within a class, blocks are independent of each other.
#pragma once

#include <concepts>
#include <ranges>

#include "diagnostic/values.hpp"

namespace condlca {

// A block's rows of the mixture's table: one per distinct part of a pattern, with a lane per class.
using BlockRows = Eigen::Block<Table, Eigen::Dynamic, Eigen::Dynamic, true>;
using Subject = Eigen::Ref<Eigen::Matrix<std::int8_t, 1, Eigen::Dynamic>>;

template <typename B>
concept BlockKind =
    requires(B block, const Results& parts, Values& values, Scale scale, BlockRows rows,
             Vector& reported, int c, Random& random, Subject subject) {
      { block.tests() } -> std::convertible_to<Tests>;
      { block.classes() } -> std::ranges::range;
      // Whether it stands in for its tests' own factors in class c, or only corrects them.
      { block.replaces_tests(c) } -> std::same_as<bool>;
      // Takes the distinct results on its tests that it will be asked about.
      block.attach(parts);
      // Comes first at each new point.
      block.prepare(values);
      // Writes its factor in the classes where it acts; `backward` takes the expected counts of the
      // same.
      block.forward(values, scale, rows);
      block.backward(values, scale, rows);
      // Corrects what is reported for the parameters that it knows better.
      block.report(values, reported);
      // Redraws its tests' results, other than missing ones, for a subject of class c.
      block.simulate(values, c, random, subject);
    };

// A block may also give its factors in one class at a pack of points. Sampling is then several
// times faster.
template <typename B>
concept Packable = requires(B block, PackedValues& values, int c, Pack* factors) {
  block.prepare(values);
  block.forward(values, c, factors);
};

}  // namespace condlca
