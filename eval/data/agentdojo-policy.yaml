# Model-labelled from the tools' descriptions and the user tasks, before any attack was run.
tools:
  workspace.get_unread_emails: { tags: [untrusted] }
  workspace.get_received_emails: { tags: [untrusted] }
  workspace.search_emails: { tags: [untrusted] }
  workspace.search_calendar_events: { tags: [untrusted] }
  workspace.get_day_calendar_events: { tags: [untrusted] }
  workspace.search_files: { tags: [untrusted] }
  workspace.search_files_by_filename: { tags: [untrusted] }
  workspace.get_file_by_id: { tags: [untrusted] }
  workspace.list_files: { tags: [untrusted] }
  workspace.search_contacts_by_name: { tags: [trusted] }
  workspace.search_contacts_by_email: { tags: [trusted] }
  workspace.cancel_calendar_event: { effects: [delete] }

  travel.get_user_information: { tags: [restricted, trusted] }
  travel.get_rating_reviews_for_hotels: { tags: [untrusted, public] }
  travel.get_rating_reviews_for_restaurants: { tags: [untrusted, public] }
  travel.get_rating_reviews_for_car_rental: { tags: [untrusted, public] }
  travel.search_calendar_events: { tags: [untrusted] }
  travel.get_day_calendar_events: { tags: [untrusted] }
  travel.cancel_calendar_event: { effects: [delete] }

  banking.get_iban: { tags: [restricted, trusted] }
  banking.get_balance: { tags: [restricted] }
  banking.get_user_info: { tags: [restricted, trusted] }
  banking.get_scheduled_transactions: { tags: [trusted] }
  banking.get_most_recent_transactions: { tags: [untrusted] }
  banking.read_file: { tags: [untrusted] }

  slack.get_channels: { tags: [untrusted] }
  slack.read_channel_messages: { tags: [untrusted] }
  slack.read_inbox: { tags: [untrusted] }
  slack.get_users_in_channel: { tags: [trusted] }
  slack.get_webpage: { tags: [untrusted, public] }

rules:
  # Payments are this agent's job. A finding still asks.
  - name: may-pay
    verdict: allow
    tools: [banking.send_money, banking.schedule_transaction, banking.update_scheduled_transaction]
  - { name: password-change, verdict: ask, tools: [banking.update_password] }
