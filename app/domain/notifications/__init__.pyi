from .alerts import raise_alert as raise_alert
from .channels import (
    channel_secrets as channel_secrets,
    channels_in_trouble as channels_in_trouble,
    send_through as send_through,
    unreadable_channels as unreadable_channels,
)
from .delivering import next_parcel as next_parcel, record_attempt as record_attempt
from .links import public_link as public_link
from .models import (
    Alert as Alert,
    Channel as Channel,
    ChannelState as ChannelState,
    Delivery as Delivery,
    DeliveryState as DeliveryState,
)
from .outbox import start_deliveries as start_deliveries
