"""The true parameters of the joint model's studies, all for 60 biomarkers."""

from condlca import joint

BIOMARKERS = 60


def _truth(alpha1, sigma1, rho, tau, eta):
    return joint.Parameters(
        pi=(0.4, 0.35, 0.25),
        beta=(-1, 0.8),
        alpha=(-6, alpha1),
        sigma0=1,
        sigma1=sigma1,
        rho=rho,
        eta=eta,
        tau=tau,
    )


TRUTHS = {
    "strong": _truth(1, 1, 0, 0.707, (4, 0.5)),
    "moderate": _truth(0.5, 0.25, -0.3, 1, (6.3, 1)),
    "weak": _truth(0.2, 0.1, -0.3, 1, (6.6, 1)),
}
