"""Derive the rational approximations in cpp/numerics/normal.hpp and print their relative error."""

import mpmath as mp

mp.mp.dps = 80


def fit(xs, ys, above, below):
    """Iterated least squares on the relative error; the denominator starts with 1."""
    weights = [1 / y for y in ys]
    for _ in range(8):
        rows = [
            [w * x**k for k in range(above + 1)] + [-w * y * x**k for k in range(1, below + 1)]
            for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        design = mp.matrix(rows)
        target = mp.matrix([w * y for w, y in zip(weights, ys, strict=True)])
        solution = list(mp.lu_solve(design.T * design, design.T * target))
        top, bottom = solution[: above + 1][::-1], [mp.mpf(1), *solution[above + 1 :]][::-1]
        weights = [1 / (y * mp.polyval(bottom, x)) for x, y in zip(xs, ys, strict=True)]
    error = max(abs(mp.polyval(top, x) * w - 1) for x, w in zip(xs, weights, strict=True))
    print(f"// relative error {mp.nstr(error, 2)}")
    for coefficients in (top, bottom):
        print("{" + ", ".join(repr(float(c)) for c in coefficients) + "}")


def grid(low, high):
    steps = [(1 - mp.cos(mp.pi * (k + 0.5) / 160)) / 2 for k in range(160)]
    return [low * (high / low) ** step for step in steps]


if __name__ == "__main__":
    # The deepest point and the two fits' degrees: for doubles, then for packs.
    for deepest, ratio_degree, depth_degree in ((40, 8, 10), (13, 3, 3)):
        zs = [x - 2 for x in grid(mp.mpf(2), mp.mpf(deepest + 2))]
        fit(zs, [mp.ncdf(-z) / mp.npdf(z) for z in zs], ratio_degree, ratio_degree + 1)
        zs = [x - 1 for x in grid(mp.mpf(1), mp.mpf(min(deepest + 1, 40)))]
        ws = [-mp.log(2 * mp.ncdf(-z)) for z in zs]
        depths = [z / w for z, w in zip(zs, ws, strict=True)]
        fit([mp.sqrt(w + mp.log(2)) for w in ws], depths, depth_degree, depth_degree + 1)
