"""Public tables whose files have no header. Their publishers list the columns apart."""

import re

_UNSW_NB15 = """
srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service Sload Dload Spkts Dpkts
swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len Sjit Djit Stime Ltime Sintpkt Dintpkt tcprtt
synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst
ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label
"""
# NSL-KDD adds the last column to those of KDD Cup 99.
_KDD = """
duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins
logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files
num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate
srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count
dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty
"""
_END = r"\d+\.\d+\.\d+\.\d+,[^,]+"
# The names, how a row begins, and its widths with and without the labels.
_TABLES = (
    (_UNSW_NB15, re.compile(rf"{_END},{_END},[a-z3][^,]*,[A-Za-z]+,[\d.]+,"), (47, 49)),
    (_KDD, re.compile(r"\d+,(tcp|udp|icmp),\w+,(SF|S[0-3H]|REJ|RST\w+|OTH),"), (41, 42, 43)),
)


def published_names(row: list[str]) -> list[str] | None:
    """The columns of the table that this row is from, if it is one of these."""
    for names, beginning, widths in _TABLES:
        if len(row) in widths and beginning.match(",".join(row)):
            return names.split()[: len(row)]
    return None
