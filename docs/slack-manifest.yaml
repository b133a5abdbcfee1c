# A Slack app for Yoke, in Socket Mode. For the Events API, see slack.md.
display_information:
  name: Yoke
  description: Answers when you mention it or write to it.
features:
  bot_user:
    display_name: yoke
    always_online: true
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      # To follow threads, and to look for a post whose answer was lost
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      - files:read
      - reactions:read
      # To tell the model who is speaking
      - users:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      - reaction_added
      - reaction_removed
