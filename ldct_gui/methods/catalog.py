"""The one list of methods, best first."""

from ldct_gui.methods.classical import CGLS, FBP, SIRT
from ldct_gui.methods.dual_domain import DUAL_DOMAIN
from ldct_gui.methods.families import DIP, LATENT, PNP, SCORE, UNROLLED, VARIATIONAL
from ldct_gui.methods.images import IMAGE_CNN, RED_CNN
from ldct_gui.methods.method import Method
from ldct_gui.methods.paper import SEMI_CNN, SUP_CNN, UNSUP_CNN
from ldct_gui.methods.sparsity import TV
from ldct_gui.methods.statistical import MAP_FC, PWLS

METHODS: tuple[Method, ...] = (
    DUAL_DOMAIN,
    UNSUP_CNN,
    SEMI_CNN,
    SUP_CNN,
    IMAGE_CNN,
    RED_CNN,
    UNROLLED,
    PNP,
    VARIATIONAL,
    SCORE,
    TV,
    DIP,
    LATENT,
    PWLS,
    MAP_FC,
    FBP,
    SIRT,
    CGLS,
)
