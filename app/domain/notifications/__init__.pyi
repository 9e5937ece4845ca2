from .alerts import acknowledge_alert as acknowledge_alert, raise_alert as raise_alert
from .channels import (
    add_channel as add_channel,
    channel_secrets as channel_secrets,
    failing_channels as failing_channels,
    remove_channel as remove_channel,
    resend_alerts as resend_alerts,
    send_through as send_through,
    try_channel as try_channel,
    unreadable_channels as unreadable_channels,
)
from .models import (
    Alert as Alert,
    Channel as Channel,
    ChannelState as ChannelState,
    Delivery as Delivery,
    DeliveryState as DeliveryState,
    public_link as public_link,
)
from .outbox import (
    next_outgoing_alert as next_outgoing_alert,
    record_attempt as record_attempt,
    start_deliveries as start_deliveries,
)
