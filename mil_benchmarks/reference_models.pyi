from reference_models import *
from reference_models import EXTRAS as EXTRAS
from reference_models import FAMILIES as FAMILIES
from reference_models import MODELS as MODELS
from reference_models import OTHER_PAPERS as OTHER_PAPERS
from reference_models import aggregator_saved_as as aggregator_saved_as
from reference_models import check_installed as check_installed
from reference_models import extras_of as extras_of
from reference_models import inner_splits as inner_splits
from reference_models import linear_head as linear_head
from reference_models import space_of as space_of
from reference_models import with_parameters as with_parameters
