from .env_files import (
    ENV_FILES as ENV_FILES,
    find_env_files as find_env_files,
    is_env_file as is_env_file,
    names_in as names_in,
    passwords_in as passwords_in,
    pasted_variables as pasted_variables,
    read_env_file as read_env_file,
    secret_values as secret_values,
    values_in as values_in,
    with_values as with_values,
)
from .known import (
    granted_variables as granted_variables,
    known_secrets as known_secrets,
    masker_for as masker_for,
    names_with_value as names_with_value,
    secret_names as secret_names,
    store_secrets as store_secrets,
    unreadable_secrets as unreadable_secrets,
    variables_for as variables_for,
)
from .masking import Masker as Masker, mask_json as mask_json
from .quotations import (
    NO_CUSTOMER_WORDS as NO_CUSTOMER_WORDS,
    CustomerText as CustomerText,
    CustomerWords as CustomerWords,
)
